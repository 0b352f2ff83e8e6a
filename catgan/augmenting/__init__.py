"""More labelled sentences from a few: write many, keep the good ones, and test their use."""
