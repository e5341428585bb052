"""Labels as annotators draw them, in any editor: marked spans, and arrows between them."""
