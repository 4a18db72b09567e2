#include "devices/driver.hpp"

#include "catalogue/table.hpp"

namespace hyperfold::detail {
namespace {

hf_driver open(const Plugin& plugin) {
  const hf_driver* table = nullptr;
  Driver::call(plugin.declared.open_driver, plugin.instance, &table);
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

Driver::Driver(const Plugin& plugin) : hf_driver(open(plugin)) {}

}  // namespace hyperfold::detail
