#include "catalogue/formula.hpp"

#include <cctype>
#include <charconv>
#include <cmath>

#include "catalogue/contract.hpp"
#include "catalogue/table.hpp"

namespace hyperfold::detail {
namespace {

using Operator = Formula::Operator;

/// Bounds both the parser's recursion and the evaluator's stack.
constexpr std::size_t max_length = 256;

class Parser {
 public:
  Parser(std::string_view text, const Contract& contract)
      : text_(text), rest_(text), contract_(contract) {}

  std::vector<Formula::Step> parse() && {
    if (text_.size() > max_length) {
      expected("a shorter formula");
    }
    sum();
    if (skip_spaces(), !rest_.empty()) {
      expected("an operator");
    }
    return std::move(steps_);
  }

 private:
  void sum() {
    for (product(); take('+');) {
      product();
      steps_.push_back({Operator::Add});
    }
  }

  void product() {
    power();
    for (bool times = false; (times = take('*')) || take('/');) {
      power();
      steps_.push_back({times ? Operator::Multiply : Operator::Divide});
    }
  }

  void power() {
    atom();
    if (take('^')) {
      steps_.push_back({Operator::Constant, number()});
      steps_.push_back({Operator::Power});
    }
  }

  void atom() {
    if (take('(')) {
      sum();
      require(')');
    } else if (!rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) {
      steps_.push_back({Operator::Constant, number()});
    } else if (const std::string_view name = word(); take('(')) {
      function(name);
      require(')');
    } else {
      variable(name);
    }
  }

  void function(std::string_view name) {
    if (name == "dim") {
      const std::int64_t view = number();
      require(',');
      const std::int64_t axis = number();
      if (view >= std::ssize(contract_.views) || axis >= contract_.views[view].rank) {
        expected("a view and one of its core axes");
      }
      steps_.push_back({Operator::Extent, view, static_cast<int>(axis)});
    } else if (name == "log2") {
      sum();
      steps_.push_back({Operator::Log2});
    } else if (name == "min" || name == "max") {
      sum();
      require(',');
      sum();
      steps_.push_back({name == "min" ? Operator::Minimum : Operator::Maximum});
    } else {
      expected("dim, log2, min or max");
    }
  }

  void variable(std::string_view name) {
    for (std::int64_t view = 0; view < std::ssize(contract_.views); ++view) {
      for (int axis = 0; axis < contract_.views[view].rank; ++axis) {
        const int index = contract_.views[view].axes[axis];
        if (index != no_axis && contract_.axis_names[index] == name) {
          steps_.push_back({Operator::Extent, view, axis});
          return;
        }
      }
    }
    for (std::int64_t index = 0; index < std::ssize(contract_.attributes); ++index) {
      if (contract_.attributes[index].name == name &&
          contract_.attributes[index].type == HF_INTEGER) {
        steps_.push_back({Operator::Attribute, index});
        return;
      }
    }
    expected("a number, an axis name or an integer attribute");
  }

  std::int64_t number() {
    skip_spaces();
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) {
      expected("a whole number");
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view word() {
    const auto end = std::ranges::find_if_not(
        rest_, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    const std::string_view name(rest_.begin(), end);
    rest_.remove_prefix(name.size());
    return name;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(char symbol) {
    skip_spaces();
    const bool found = rest_.starts_with(symbol);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  void require(char symbol) {
    if (!take(symbol)) {
      expected(std::string{'"', symbol, '"'});
    }
  }

  [[noreturn]] void expected(std::string_view what) const {
    reject(contract_.id.canonical(), ": in the formula \"", text_, "\", expected ", what,
           " near character ", text_.size() - rest_.size());
  }

  std::string_view text_;
  std::string_view rest_;
  const Contract& contract_;
  std::vector<Formula::Step> steps_;
};

double combine(Operator op, double a, double b) {
  switch (op) {
    case Operator::Add: return a + b;
    case Operator::Multiply: return a * b;
    case Operator::Divide: return b == 0 ? 0 : a / b;
    case Operator::Minimum: return std::min(a, b);
    case Operator::Maximum: return std::max(a, b);
    default: return b == 2 ? a * a : b == 3 ? a * a * a : std::pow(a, b);
  }
}

}  // namespace

Formula::Formula(std::string_view text, const Contract& contract)
    : steps_(Parser(text, contract).parse()) {}

double Formula::evaluate(const hf_view* views, const hf_value* attributes) const {
  InlineVector<double, max_length> stack;
  for (const Step& step : steps_) {
    switch (step.op) {
      case Operator::Constant: stack.push_back(static_cast<double>(step.value)); break;
      case Operator::Extent:
        stack.push_back(static_cast<double>(views[step.value].extents[step.axis]));
        break;
      case Operator::Attribute:
        stack.push_back(std::abs(static_cast<double>(attributes[step.value].integer)));
        break;
      case Operator::Log2: stack.back() = std::log2(std::max(stack.back(), 1.0)); break;
      default: {
        const double right = stack.back();
        stack.pop_back();
        stack.back() = combine(step.op, stack.back(), right);
      }
    }
  }
  return stack.empty() ? 0 : stack.back();
}

}  // namespace hyperfold::detail
