#pragma once

#include <hyperfold/context.hpp>

#include "catalogue/catalogue.hpp"
#include "message.hpp"

namespace hyperfold::detail {

/// Runs `action`, and puts the operation's name before the message of any error.
template <class Action>
auto with_named_errors(Operation operation, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.kind(), concat(operation.entry().contract->id.name(), ": ", error.what()),
                error.index(), error.pivot());
  }
}

}  // namespace hyperfold::detail
