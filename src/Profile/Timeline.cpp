#include "Profile/Views.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

#include <map>

namespace tritonc::profile {
namespace {

using Kind = Mark::Kind;

constexpr llvm::StringLiteral opening = "<svg class='tritonc-profile' ";
constexpr int left = 130, columns = 800, width = left + columns + 20, rowHeight = 14;

std::string escape(std::string words) {
  std::ranges::replace_if(words, [](unsigned char c) { return c < ' '; }, ' ');
  std::string escaped;
  llvm::raw_string_ostream os(escaped);
  llvm::printHTMLEscaped(llvm::json::isUTF8(words) ? words : llvm::json::fixUTF8(words), os);
  return escaped;
}

std::string describe(const Mark &mark) {
  if (mark.kind == Kind::Kernel || mark.kind == Kind::Partition)
    return "the rest";
  return mark.kind == Kind::Line ? describePlace(mark) : mark.name + ", " + describePlace(mark);
}

class Painter {
public:
  void draw(const Recording &recording) {
    heading(fmt::format("{}: {:.2f} us", recording.title, recording.getMicroseconds()), true);
    if (recording.launches.empty())
      return;
    if (recording.launches.size() > 1)
      drawLaunches(recording);
    const Launch &longest = *llvm::max_element(recording.launches, [](auto &a, auto &b) {
      return a.getMicroseconds() < b.getMicroseconds();
    });
    auto block = llvm::ArrayRef(longest.tracks).take_while([&](const Track &track) {
      return track.block == longest.tracks[0].block;
    });
    double begin = INFINITY, end = 0;
    for (const Track &track : block) {
      begin = std::min(begin, track.toNanoseconds(0, longest.startNanoseconds));
      end = std::max(end, track.toNanoseconds(track.cycles, longest.startNanoseconds));
    }
    colours.clear();
    heading(fmt::format("{}, block {}: {:.2f} us", longest.getName(), block[0].block,
                        (end - begin) / 1e3));
    drawWarps(longest, block, begin, end);
    // A loop's iterations are too narrow to see, so a few of them follow, from a third of the way.
    constexpr size_t fewStretches = 40;
    if (const Track &track = block[0]; track.stretches.size() > 3 * fewStretches) {
      const Span *first = &track.stretches[track.stretches.size() / 3];
      double from = track.toNanoseconds(first->begin, longest.startNanoseconds);
      double to = track.toNanoseconds(first[fewStretches].begin, longest.startNanoseconds);
      heading(fmt::format("From {:.2f} to {:.2f} us", (from - begin) / 1e3, (to - begin) / 1e3));
      drawWarps(longest, block, from, to);
    }
    drawLegend();
  }

  std::string svg;
  int top = 0;

private:
  void text(int x, int y, llvm::StringRef attributes, const std::string &words) {
    svg += fmt::format("<text x='{}' y='{}' {}>{}</text>\n", x, y, attributes.str(), escape(words));
  }

  void heading(const std::string &words, bool isTitle = false) {
    top += 24;
    text(10, top - 6, isTitle ? "font-size='14' font-weight='bold'" : "font-weight='bold'", words);
  }

  void bar(double x, double length, llvm::StringRef colour, const std::string &title) {
    svg += fmt::format(
        "<rect x='{:.4g}' y='{}' width='{:.4g}' height='{}' fill='{}'><title>{}</title></rect>\n",
        x, top, length, rowHeight - 2, colour.str(), escape(title));
  }

  void label(const std::string &words) { text(left - 6, top + 10, "text-anchor='end'", words); }

  /// Waits have a hue for each kind, and lines and scopes take turns with the others.
  llvm::StringRef colourOf(const Mark &mark) {
    static const std::map<Kind, std::vector<const char *>> shades = {
        {Kind::Kernel, {"#9aa5b1"}},
        {Kind::Loads, {"#d7301f", "#fc8d59", "#7f0000"}},
        {Kind::Stores, {"#e7298a", "#fbb4d9"}},
        {Kind::Product, {"#2171b5", "#6baed6", "#08306b"}},
        {Kind::Turn, {"#fec44f"}},
        {Kind::Barrier, {"#8856a7", "#bcbddc"}},
        {Kind::Slot, {"#e5e5e5", "#cfcfcf"}},
        {Kind::Line, {"#238b45", "#a1d99b", "#01665e", "#80cdc1", "#8c510a", "#dfc27d"}}};
    Kind kind = mark.kind == Kind::Partition ? Kind::Kernel
                : shades.contains(mark.kind) ? mark.kind
                                             : Kind::Line;
    auto [known, isNew] = colours.try_emplace({kind, describe(mark)});
    if (isNew) {
      auto earlier = llvm::count_if(colours, [&](auto &each) { return each.first.first == kind; });
      known->second = shades.at(kind)[(earlier - 1) % shades.at(kind).size()];
    }
    return known->second;
  }

  void drawLaunches(const Recording &recording) {
    double scale = columns / std::max(recording.getMicroseconds(), 1e-3);
    label("launches");
    for (auto [number, launch] : llvm::enumerate(recording.launches)) {
      double start = static_cast<double>(launch.startNanoseconds - recording.getStart()) / 1e3;
      bar(left + start * scale, std::max(launch.getMicroseconds() * scale, 0.5),
          number % 2 ? "#6baed6" : "#2171b5",
          fmt::format("{}: {:.2f} us", launch.getName(), launch.getMicroseconds()));
    }
    top += rowHeight;
  }

  /// Each column shows where a warp is at the column's middle.
  void drawWarps(const Launch &launch, llvm::ArrayRef<Track> block, double begin, double end) {
    double scale = columns / std::max(end - begin, 1.0);
    for (const Track &track : block) {
      auto columnOf = [&](uint64_t cycle) {
        double time = track.toNanoseconds(cycle, launch.startNanoseconds);
        return std::clamp<double>(std::round((time - begin) * scale), 0, columns);
      };
      std::string partition = track.partition ? (*launch.marks)[track.partition].name + ", " : "";
      label(fmt::format("{}warp {}", partition, track.warp));
      std::vector<std::tuple<unsigned, double, double>> runs;
      for (const Span &stretch : track.stretches) {
        double from = columnOf(stretch.begin), to = columnOf(stretch.end);
        if (to > from && !runs.empty() && std::get<0>(runs.back()) == stretch.mark)
          std::get<2>(runs.back()) = to;
        else if (to > from)
          runs.emplace_back(stretch.mark, from, to);
      }
      for (auto [number, from, to] : runs) {
        const Mark &mark = (*launch.marks)[number];
        bar(left + from, to - from, colourOf(mark), describe(mark));
      }
      top += rowHeight;
    }
  }

  void drawLegend() {
    top += 10;
    for (auto [number, entry] : llvm::enumerate(colours)) {
      int x = left + (number % 2 ? columns / 2 : 0);
      bar(x, rowHeight, entry.second, entry.first.second);
      text(x + rowHeight + 5, top + 10, "", entry.first.second);
      top += number % 2 || number + 1 == colours.size() ? rowHeight + 2 : 0;
    }
  }

  std::map<std::pair<Kind, std::string>, llvm::StringRef> colours;
};

} // namespace

std::string drawTimeline(llvm::ArrayRef<Recording> recordings) {
  Painter painter;
  for (const Recording &recording : recordings)
    painter.draw(recording);
  return fmt::format("{}xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' "
                     "font-family='sans-serif' font-size='11'>\n"
                     "<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
                     opening.str(), width, painter.top + 10, painter.svg);
}

bool isTimeline(llvm::StringRef text) { return text.starts_with(opening); }

} // namespace tritonc::profile
