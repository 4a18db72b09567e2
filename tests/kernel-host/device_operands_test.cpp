#include "support.hpp"

TEST_CASE("device memory is never read as host memory") {
  const Context context({.plugins = {{"operations", "cpu-scalar"}}});
  const float one = 1;
  float sum = 0;
  Tensor on_device(&one, {});
  on_device.location = DataLocation::CudaDevice;
  on_device.device = 3;
  check_error(ErrorKind::NoKernel, "y is on CUDA device 3", [&] {
    context.execute("hyperfold.add", {Tensor(&one, {}), on_device}, {Tensor(&sum, {})});
  });
  CHECK(sum == 0);

  on_device.location = DataLocation::PinnedHost;
  context.execute("hyperfold.add", {Tensor(&one, {}), on_device}, {Tensor(&sum, {})});
  CHECK(sum == 2);
}
