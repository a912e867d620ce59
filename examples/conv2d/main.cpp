#include "Example.h"
#include "conv2d.h"

using namespace example;

constexpr int batch = 2, height = 14, width = 15, channels = 48, filters = 80;

/// One output of a 3x3 convolution that is padded with zeros.
static float convolve(const Values &x, const Values &weight, int pixel, int filter) {
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    int down = tap / 3 - 1, right = tap % 3 - 1;
    int row = pixel / width % height + down, column = pixel % width + right;
    if (row < 0 || row >= height || column < 0 || column >= width)
      continue;
    for (int channel = 0; channel < channels; ++channel)
      sum += x[(pixel + down * width + right) * channels + channel] *
             weight[(filter * 9 + tap) * channels + channel];
  }
  return sum;
}

int main() {
  void *stream = openDevice();
  const int pixels = batch * height * width;
  Values x = randomValues(pixels * channels), weight = randomValues(filters * 9 * channels);
  Array<Half> deviceX(x), deviceWeight(weight), out(pixels * filters);

  CHECK(conv3x3(stream, deviceX, deviceWeight, out, batch, height, width, channels, height, width,
                filters));

  Values expected;
  for (int pixel = 0; pixel < pixels; ++pixel)
    for (int filter = 0; filter < filters; ++filter)
      expected.push_back(convolve(x, weight, pixel, filter));
  expectClose("conv3x3", out.read(), expected, 1e-3f);
}
