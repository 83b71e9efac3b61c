// Decodes live frames, one at a time.

const OPTIONS = { type: "image/jpeg", colorSpaceConversion: "none" };
const RGBA = { format: "RGBA" };
let pixels = new ImageData(1, 1);

/** Resolves to a function that paints the picture on a canvas context, once. */
export async function decodeJpeg(data) {
  // Safari has no `ImageDecoder`, nor has a page from another machine without HTTPS.
  if (window.ImageDecoder && (await decodeIntoPixels(data))) return (context) => context.putImageData(pixels, 0, 0);
  const bitmap = await createImageBitmap(new Blob([data], OPTIONS), OPTIONS);
  return (context) => {
    context.drawImage(bitmap, 0, 0);
    bitmap.close();
  };
}

/** Using one buffer for every frame spares a browser without a GPU a third of its work. */
async function decodeIntoPixels(data) {
  const decoder = new ImageDecoder({ data, ...OPTIONS });
  const { image } = await decoder.decode().finally(() => decoder.close());
  try {
    const { width, height } = image.visibleRect;
    if (pixels.width !== width || pixels.height !== height) pixels = new ImageData(width, height);
    const canConvert = image.allocationSize(RGBA) === pixels.data.length; // Not before Chromium 127.
    if (canConvert) await image.copyTo(pixels.data, RGBA);
    return canConvert;
  } finally {
    image.close();
  }
}
