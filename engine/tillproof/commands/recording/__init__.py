"""`record`: learns a target file's tables by watching the shop sell."""
