// Process 0 has the launches and their gaps. Process N has the Nth traced block of every launch,
// with a thread for each warp.

#include "Profile/Views.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>

#include <set>

namespace tritonc::profile {
namespace {

namespace json = llvm::json;

constexpr llvm::StringLiteral opening = R"({"generator":"tritonc profile",)";

class TraceWriter {
public:
  explicit TraceWriter(json::OStream &out) : out(out) {
    name("process_name", 0, 0, "launches");
    name("thread_name", 0, 0, "problems");
    name("thread_name", 0, 1, "kernels");
  }

  void add(const Recording &recording) {
    constexpr double pause = 1e4;
    origin = recording.getStart();
    double length = recording.getMicroseconds() * 1e3;
    json::Object times;
    if (recording.eventMicroseconds)
      times["microseconds_by_events"] = *recording.eventMicroseconds;
    std::string title =
        json::isUTF8(recording.title) ? recording.title : json::fixUTF8(recording.title);
    span(title, "problem", {0, 0}, 0, length, std::move(times));
    double end = 0;
    for (const Launch &launch : recording.launches) {
      auto start = static_cast<double>(launch.startNanoseconds - origin);
      if (start > end)
        span("gap", "gap", {0, 1}, end, start, {});
      end = std::max(end, static_cast<double>(launch.endNanoseconds - origin));
      span(launch.getName(), "launch", {0, 1}, start, start + launch.getMicroseconds() * 1e3,
           json::Object{{"blocks", launch.blocks}, {"warps", launch.warps}});
      int64_t process = 0;
      for (auto [number, track] : llvm::enumerate(launch.tracks)) {
        process += number == 0 || launch.tracks[number - 1].block != track.block;
        add(track, *launch.marks, {process, track.warp});
      }
    }
    offset += length + pause;
  }

private:
  using Thread = std::pair<int64_t, int64_t>;

  void add(const Track &track, const std::vector<Mark> &marks, Thread thread) {
    // By Mark::Kind.
    static constexpr const char *categories[] = {"kernel", "partition", "scope", "event",
                                                 "loop",   "line",      "loads", "product",
                                                 "turn",   "barrier",   "slot",  "stores"};
    if (named.insert(thread).second) {
      name("process_name", thread.first, 0, fmt::format("traced block {}", thread.first));
      name("thread_name", thread.first, thread.second, fmt::format("warp {}", thread.second));
    }
    for (const Span &each : llvm::concat<const Span>(track.spans, track.events)) {
      const Mark &mark = marks[each.mark];
      json::Object details{{"line", describePlace(mark)}, {"cycles", each.end - each.begin}};
      if (each.mark == 0)
        details["block"] = track.block;
      span(mark.kind == Mark::Kind::Line ? describePlace(mark) : mark.name,
           categories[llvm::to_underlying(mark.kind)], thread,
           track.toNanoseconds(each.begin, origin), track.toNanoseconds(each.end, origin),
           std::move(details));
    }
  }

  void name(const char *what, int64_t process, int64_t thread, const std::string &text) {
    out.value(json::Object{{"ph", "M"},
                           {"name", what},
                           {"pid", process},
                           {"tid", thread},
                           {"args", json::Object{{"name", text}}}});
  }

  /// From nanoseconds. Whole ones keep spans that share an end nested after rounding.
  void span(llvm::StringRef title, llvm::StringRef category, Thread thread, double begin,
            double end, json::Object details) {
    begin = std::round(begin + offset);
    end = std::round(end + offset);
    auto write = [&](const char *phase, double time, llvm::function_ref<void()> more) {
      out.object([&] {
        out.attribute("ph", phase);
        out.attribute("name", title);
        out.attribute("cat", category);
        out.attribute("pid", thread.first);
        out.attribute("tid", thread.second);
        microseconds("ts", time);
        more();
      });
    };
    if (category != "event")
      return write("X", begin, [&] {
        microseconds("dur", end - begin);
        out.attribute("args", std::move(details));
      });
    // Events may overlap, which only asynchronous ones can.
    ++events;
    write("b", begin, [&] {
      out.attribute("id", events);
      out.attribute("args", std::move(details));
    });
    write("e", end, [&] { out.attribute("id", events); });
  }

  void microseconds(llvm::StringRef key, double nanoseconds) {
    out.attributeBegin(key);
    out.rawValue(fmt::format("{:.3f}", nanoseconds / 1e3));
    out.attributeEnd();
  }

  json::OStream &out;
  uint64_t origin = 0;
  double offset = 0;
  int64_t events = 0;
  std::set<Thread> named;
};

} // namespace

std::string writeChromeTrace(llvm::ArrayRef<Recording> recordings) {
  std::string text = opening.str() + R"("displayTimeUnit":"ns","traceEvents":)";
  llvm::raw_string_ostream os(text);
  {
    json::OStream out(os);
    out.array([&] {
      TraceWriter writer(out);
      for (const Recording &recording : recordings)
        writer.add(recording);
    });
  }
  return text + "}\n";
}

bool isChromeTrace(llvm::StringRef text) { return text.starts_with(opening); }

} // namespace tritonc::profile
