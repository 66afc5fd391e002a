"""The main process of `dalitf run`. It never imports TensorFlow, so no subject can crash it."""
