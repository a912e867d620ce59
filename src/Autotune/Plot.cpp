#include "Measurement.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

#include <cmath>

namespace tritonc::autotune {
namespace {

constexpr double width = 760, height = 400;
/// The edges of the area that holds the data.
constexpr double left = 110, right = width - 30, top = 44, bottom = height - 110;
constexpr int gridLines = 5;
constexpr size_t mostLabels = 24;

std::string text(double x, double y, llvm::StringRef attributes, llvm::StringRef words) {
  std::string escaped;
  llvm::raw_string_ostream os(escaped);
  llvm::printHTMLEscaped(words, os);
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes.str(), escaped);
}

std::string rule(double y, llvm::StringRef attributes) {
  return fmt::format("<path d='M{} {:.1f}H{}' {}/>\n", left, y, right, attributes.str());
}

/// A round step for an axis that reaches `highest`.
double gridStep(double highest) {
  double least = std::max(highest, 1e-9) / gridLines;
  double power = std::pow(10, std::floor(std::log10(least)));
  for (double factor : {1.0, 2.0, 2.5, 5.0})
    if (power * factor >= least)
      return power * factor;
  return power * 10;
}

std::string chart(llvm::StringRef device, const FunctionMeasurements &function) {
  bool isCompute = llvm::all_of(function.problems, [](auto &m) { return m.teraflops.has_value(); });
  auto rateOf = [&](const Measurement &m) { return isCompute ? *m.teraflops : m.gigabytes; };
  double limit = rateOf(function.problems.front()).limit, highest = limit;
  for (const Measurement &measurement : function.problems)
    highest = std::max(highest, rateOf(measurement).value);
  double step = gridStep(highest);
  auto heightOf = [&](double value) {
    return bottom - (bottom - top) * value / (step * gridLines);
  };

  std::string svg = text(
      left, 24, "font-size='15' font-weight='bold'",
      fmt::format("{} on {}, {}", function.function, device.str(), isCompute ? "TFLOP/s" : "GB/s"));
  for (int line = 0; line <= gridLines; ++line)
    svg += rule(heightOf(line * step), "stroke='#ddd'") + text(left - 8, heightOf(line * step) + 4,
                                                               "text-anchor='end'",
                                                               fmt::format("{:g}", line * step));
  if (limit > 0)
    svg += rule(heightOf(limit), "stroke='#b33' stroke-dasharray='5 4'") +
           text(right, heightOf(limit) - 5, "text-anchor='end' fill='#b33'", "device limit");

  std::string points;
  size_t count = function.problems.size();
  for (auto [index, measurement] : llvm::enumerate(function.problems)) {
    double x =
        left + (right - left) * (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    double y = heightOf(rateOf(measurement).value);
    points += fmt::format("{:.1f},{:.1f} ", x, y);
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' fill='#26b'/>\n", x, y);
    if (index % llvm::divideCeil(count, mostLabels) == 0)
      svg +=
          text(x, bottom + 16,
               fmt::format("text-anchor='end' transform='rotate(-30 {:.1f} {})'", x, bottom + 16),
               measurement.problem);
  }
  return svg + "<polyline fill='none' stroke='#26b' stroke-width='2' points='" + points + "'/>\n";
}

} // namespace

std::string plot(llvm::StringRef device, llvm::ArrayRef<FunctionMeasurements> functions) {
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n",
      width, height * static_cast<double>(functions.size()));
  for (auto [index, function] : llvm::enumerate(functions))
    svg += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n",
                       height * static_cast<double>(index), chart(device, function));
  return svg + "</svg>\n";
}

} // namespace tritonc::autotune
