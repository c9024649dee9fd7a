"""The pages of the listening study."""
