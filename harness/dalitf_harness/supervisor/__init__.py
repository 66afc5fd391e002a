"""The process behind `dalitf run`. It never imports TensorFlow, so it outlives any subject."""
