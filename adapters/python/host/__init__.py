"""The adapter's host. The engine puts adapter_pb2.py, made from proto/, beside these files."""
