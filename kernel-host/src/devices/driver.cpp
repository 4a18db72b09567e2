#include "devices/driver.hpp"

#include <atomic>

#include "catalogue/table.hpp"
#include "platform/platform.hpp"

namespace hyperfold::detail {
namespace {

/// The drivers that are open or being opened, and the fork generation of their process.
std::atomic<Index> open_drivers{0};
std::atomic<unsigned> drivers_generation{0};

hf_driver open(const Plugin& plugin) {
  refuse_inherited_devices();
  drivers_generation = platform::fork_generation();
  ++open_drivers;
  const hf_driver* table = nullptr;
  try {
    Driver::call(plugin.declared.open_driver, plugin.instance, &table);
  } catch (const Error&) {
    --open_drivers;
    throw;
  }
  const std::string what = concat("the device table of ", plugin.identity.id);
  if (table == nullptr) {
    reject(what, " is null");
  }
  const auto driver = read_struct<hf_driver>(table, what);
  const auto any_null = [](auto... functions) { return ((functions == nullptr) || ...); };
  if (any_null(driver.pci_bus_id, driver.select, driver.enable_peer, driver.allocate, driver.free,
               driver.pin, driver.unpin, driver.copy, driver.create_stream, driver.device_of_stream,
               driver.release_stream, driver.synchronise, driver.record_event,
               driver.wait_for_event, driver.poll_event, driver.release_event, driver.begin_range,
               driver.end_range)) {
    reject(what, " has a null callback");
  }
  return driver;
}

}  // namespace

bool devices_are_inherited() {
  return open_drivers > 0 && drivers_generation != platform::fork_generation();
}

void refuse_inherited_devices() {
  if (devices_are_inherited()) {
    fail(ErrorKind::Backend,
         "this process was forked after CUDA had been opened, so it cannot use CUDA; start it "
         "with multiprocessing's \"spawn\" method, or fork before the first use");
  }
}

Driver::Driver(const Plugin& plugin) : hf_driver(open(plugin)) {}

}  // namespace hyperfold::detail
