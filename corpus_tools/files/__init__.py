"""Reading and writing files, as users really have them."""
