"""Users' files to tensors."""
