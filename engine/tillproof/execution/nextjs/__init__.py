"""What a Next.js shop needs beyond any other Node shop: its server actions."""
