"""Pictures, videos and DICOM in and out, and the field of view within them."""
