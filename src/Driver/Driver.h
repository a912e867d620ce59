#ifndef TRITONC_DRIVER_DRIVER_H
#define TRITONC_DRIVER_DRIVER_H

namespace tritonc::driver {

/// The whole of the `tritonc` command. Returns its exit status.
int main(int argc, const char *const *argv);

} // namespace tritonc::driver

#endif
