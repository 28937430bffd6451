"""The sandbox for machines that restrict user namespaces: Docker, with images of our own."""
