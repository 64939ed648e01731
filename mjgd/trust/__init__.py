"""Keys, envelopes, statements and sealing. Bytes in, bytes out."""
