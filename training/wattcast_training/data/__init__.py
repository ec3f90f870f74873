"""Series to train on, and the windows drawn from them."""
