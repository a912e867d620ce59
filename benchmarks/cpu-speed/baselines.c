// What a C programmer would write, for the compiler to vectorize.

#include <math.h>
#include <omp.h>
#include <stddef.h>
#include <string.h>

void plainCopy(char *to, const char *from, size_t bytes) {
#pragma omp parallel
  {
    size_t share = bytes / omp_get_num_threads();
    size_t start = share * omp_get_thread_num();
    memcpy(to + start, from + start, share);
  }
}

void plainSoftmax(const float *restrict x, float *restrict out, int rows, int columns) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    const float *in = x + (size_t)row * columns;
    float *y = out + (size_t)row * columns;
    float peak = in[0];
    float sum = 0;
    for (int i = 0; i < columns; ++i)
      peak = fmaxf(peak, in[i]);
    for (int i = 0; i < columns; ++i)
      sum += y[i] = expf(in[i] - peak);
    for (int i = 0; i < columns; ++i)
      y[i] /= sum;
  }
}

void plainLayerNorm(const float *restrict x, const float *restrict weight,
                    const float *restrict bias, float *restrict out, float *restrict means,
                    float *restrict scales, int rows, int columns, float epsilon) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    const float *in = x + (size_t)row * columns;
    float mean = 0;
    float variance = 0;
    for (int i = 0; i < columns; ++i)
      mean += in[i];
    mean /= columns;
    for (int i = 0; i < columns; ++i)
      variance += (in[i] - mean) * (in[i] - mean);
    float scale = 1 / sqrtf(variance / columns + epsilon);
    means[row] = mean;
    scales[row] = scale;
    for (int i = 0; i < columns; ++i)
      out[(size_t)row * columns + i] = (in[i] - mean) * scale * weight[i] + bias[i];
  }
}
