"""From a trained network to a model folder that is known to agree with it."""
