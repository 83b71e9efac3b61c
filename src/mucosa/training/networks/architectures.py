"""The names of the papers' networks. Listing them needs no torch."""

YAN_ARCHITECTURES = {
    "unet": "U-Net",
    "unetplusplus": "UNet++",
    "deeplabv3": "DeepLabv3",
    "deeplabv3plus": "DeepLabv3+",
    "pan": "PAN",
    "linknet": "LinkNet",
    "manet": "MA-Net",
}
"""Titles, by the name that both recipes and segmentation-models-pytorch use."""

YAN_ENCODERS = {
    "resnet50.a1_in1k": "ResNet50",
    "mobilenetv2_100.ra_in1k": "MobileNet v2",
    "efficientnet_b1.ra4_e3600_r240_in1k": "EfficientNet-B1",
}
"""Titles, by timm name."""
