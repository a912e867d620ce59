#include "Driver/Driver.h"

int main(int argc, char **argv) { return tritonc::driver::main(argc, argv); }
