"""The one redaction. All that is printed, saved or sent passes through it."""
