"""The page: its tabs, what they show, and the controls that they share."""
