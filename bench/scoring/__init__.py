"""Times `tufa run` on a long table and a folder of pictures, against tf.data with TensorFlow."""
