from exported_net import image, net, prefix  # noqa: F401
