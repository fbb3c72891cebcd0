"""The examples' simulations in Warp, on its CPU device, which has one thread."""

import warp as wp

wp.config.log_level = wp.LOG_ERROR
wp.config.enable_backward = False
wp.set_device("cpu")
