"""What is kept on disk: the stored formats, and the folders that hold them."""
