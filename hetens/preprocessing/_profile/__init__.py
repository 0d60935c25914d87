"""Remember what the columns of a table looked like, and tell how a later table differs."""
