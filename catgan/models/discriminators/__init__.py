"""Networks that tell real text from generated text."""
