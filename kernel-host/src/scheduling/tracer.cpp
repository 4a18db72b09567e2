#include "scheduling/tracer.hpp"

#include <algorithm>

#include "context_state.hpp"
#include "platform/platform.hpp"

namespace hyperfold {
namespace detail {

void Tracer::attach(Recording* recording) {
  const auto lock = platform::lock_against_fork();
  recordings_.push_back(recording);
  active_ = true;
}

void Tracer::detach(Recording* recording) {
  const auto lock = platform::lock_against_fork();
  std::erase(recordings_, recording);
  active_ = !recordings_.empty();
}

void Tracer::record(TraceEvent event, Clock::time_point start) {
  using Seconds = std::chrono::duration<double>;
  event.duration = Seconds(Clock::now() - start).count();
  event.thread = platform::thread_id();
  const auto lock = platform::lock_against_fork();
  for (Recording* recording : recordings_) {
    if (start >= recording->origin) {
      event.start = Seconds(start - recording->origin).count();
      recording->events.push_back(event);
    }
  }
}

std::vector<TraceEvent> Tracer::events_of(const Recording& recording) {
  const auto lock = platform::lock_against_fork();
  return recording.events;
}

}  // namespace detail

Trace::Trace(std::shared_ptr<const detail::ContextState> context)
    : context_(std::move(context)), recording_(std::make_shared<detail::Recording>()) {
  context_->tracer.attach(recording_.get());
}

Trace::~Trace() { stop(); }

void Trace::stop() {
  if (context_ != nullptr) {
    context_->tracer.detach(recording_.get());
  }
}

std::vector<TraceEvent> Trace::events() const {
  std::vector<TraceEvent> events = context_->tracer.events_of(*recording_);
  std::ranges::stable_sort(
      events, {}, [](const TraceEvent& event) { return std::pair(event.start, event.depth); });
  return events;
}

}  // namespace hyperfold
