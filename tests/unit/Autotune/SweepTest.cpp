// Sweeps on a test device: the interpreter, with a clock that reads the time from the kernel
// itself. The kernel reports `(BLOCK - n / 16)^2 + 100` microseconds, so each size has a known
// winner.

#include "Autotune/Autotune.h"
#include "Build/Targets.h"

#include <catch2/catch.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace tritonc;
using namespace tritonc::autotune;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

constexpr const char *kernelSource = R"(
import triton
import triton.language as tl

@triton.jit
def twice(x):
    return x * 2

@triton.jit
def kernel(x_ptr, clock_ptr, n, BLOCK: tl.constexpr, MODE: tl.constexpr):
    tl.static_assert(MODE != "uncompilable", "this config does not fit")
    lanes = tl.arange(0, 4) + (1000000 if MODE == "faults" else 0)
    x = twice(tl.load(x_ptr + lanes))
    tl.store(x_ptr + lanes, x + BLOCK if MODE == "wrong" else x)
    cost = (BLOCK - n // 16) * (BLOCK - n // 16) + 100
    special = -1 if MODE == "crashes" else -2 if MODE == "hangs" else -3 if MODE == "kills" else 1
    tl.store(clock_ptr, cost if MODE == "" else special)
)";

std::string readFile(const fs::path &path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator(file), {}};
}

class TestDevice : public Device {
public:
  TestDevice(std::unique_ptr<Device> real, const std::string &name, fs::path folder)
      : real(std::move(real)), folder(std::move(folder)) {
    info = this->real->info;
    info.name = name;
    info.memoryBytesPerSecond = 1e6;
  }

  llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) override {
    return real->allocate(name, bytes);
  }
  void release(uint64_t address) override { real->release(address); }
  llvm::Error upload(uint64_t to, const void *from, size_t bytes) override {
    return real->upload(to, from, bytes);
  }
  llvm::Error download(void *to, uint64_t from, size_t bytes) override {
    return real->download(to, from, bytes);
  }
  llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) override {
    return real->copy(to, from, bytes);
  }
  llvm::Error clear(uint64_t address, size_t bytes) override { return real->clear(address, bytes); }
  llvm::Error synchronize() override { return real->synchronize(); }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags flags) override {
    std::ofstream(folder / "loads", std::ios::app) << '.';
    return std::make_unique<Clocked>(llvm::cantFail(real->load(image, entry, flags)), *this);
  }

  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override {
    if (llvm::Error error = work())
      return error;
    return microseconds * 1e-6;
  }

private:
  struct Clocked : DeviceKernel {
    Clocked(std::unique_ptr<DeviceKernel> real, TestDevice &device)
        : real(std::move(real)), device(device) {}

    llvm::Error launch(const HostValues &values) override {
      if (llvm::Error error = real->launch(values))
        return error;
      llvm::cantFail(device.download(&device.microseconds, values.arguments[1], 4));
      device.misbehave();
      return llvm::Error::success();
    }

    std::unique_ptr<DeviceKernel> real;
    TestDevice &device;
  };

  void misbehave() {
    if (microseconds == -1)
      std::abort();
    // The tuner that started this process is killed, once.
    if (microseconds == -3 && fs::remove(folder / "armed"))
      kill(getppid(), SIGKILL);
    while (microseconds == -2)
      pause();
    if (microseconds == -3)
      microseconds = 1000000;
  }

  std::unique_ptr<Device> real;
  fs::path folder;
  int32_t microseconds = 0;
};

class Project {
public:
  Project() {
    llvm::SmallString<128> path;
    REQUIRE(!llvm::sys::fs::createUniqueDirectory("tritonc-sweep", path));
    folder = path.str().str();
    tuned = folder / "k.tuned.json";
    write("k.tri", kernelSource);
    configure(R"({"BLOCK": [4, 8, 16, 32], "MODE": ""})");
    options.device = "interpreter";
    options.jobs = 1;
    options.output = &outputStream;
    options.open = [this](llvm::StringRef name, const DeviceOptions &with) {
      return std::make_unique<TestDevice>(llvm::cantFail(openDevice(name, with)), deviceName,
                                          folder);
    };
  }
  ~Project() { fs::remove_all(folder); }

  void write(const std::string &name, const std::string &text) {
    std::ofstream(folder / name) << text;
  }

  void configure(const std::string &configs, const std::string &sizes = "[64, 512]") {
    write("k.json", fmt::format(R"({{"kernel": {{
      "signature": {{"x_ptr": "*fp32", "clock_ptr": "*i32", "n": "i32"}},
      "grid": 1, "key": ["n"], "configs": [{}],
      "problems": [{{"n": {}, "x_ptr": 4, "clock_ptr": {{"size": 1, "compare": false}}, "flops": "n"}}]
    }}}})",
                                configs, sizes));
  }

  /// Runs a command on the files as they are now. `messages` gets its diagnostics.
  bool command(llvm::function_ref<bool(Session &, DiagnosticEngine &)> run) {
    SourceManager sources;
    TimeReport times;
    DiagnosticEngine diagnostics;
    SessionOptions sessionOptions;
    sessionOptions.source = folder / "k.tri";
    std::unique_ptr<Session> session = Session::open(sessionOptions, sources, times, diagnostics);
    bool succeeded = session && run(*session, diagnostics);
    messages = diagnostics.str();
    return succeeded;
  }

  bool sweep() {
    return command(
        [&](Session &session, auto &diagnostics) { return tune(session, options, diagnostics); });
  }

  /// Runs `work` in a process of its own, and gives the signal that ended it.
  static int runToDeath(llvm::function_ref<void()> work) {
    pid_t child = fork();
    if (child == 0) {
      work();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

  /// The BLOCK that a stub would take for each size; nothing after an error.
  std::vector<int64_t> blocksFor(llvm::ArrayRef<int64_t> sizes, TuneMode mode = TuneMode::Never) {
    std::vector<int64_t> blocks;
    command([&](Session &session, DiagnosticEngine &diagnostics) {
      auto cases = planCases(session, session.functions[0], *findGenerator("interpreter"), mode,
                             options, diagnostics);
      for (int64_t n : cases ? sizes : llvm::ArrayRef<int64_t>()) {
        auto taken = llvm::find_if(*cases, [&](const PlannedCase &c) {
          return both(c.specialization.condition, c.preference).evaluate({{256, 512, n}});
        });
        REQUIRE(taken != cases->end());
        REQUIRE(n % std::get<ArgumentType>(taken->specialization.bindings[2]).divisibility == 0);
        blocks.push_back(*taken->specialization.constants.at("BLOCK").getIf<int64_t>());
      }
      return true;
    });
    return blocks;
  }

  /// How many kernels were loaded since the last call.
  size_t countLoads() {
    size_t count = readFile(folder / "loads").size();
    fs::remove(folder / "loads");
    return count;
  }

  nlohmann::json stored(size_t problem) {
    return nlohmann::json::parse(readFile(tuned))["entries"][0]["problems"][problem];
  }

  fs::path folder, tuned;
  std::string deviceName = "Test A", output, messages;
  llvm::raw_string_ostream outputStream{output};
  TuneOptions options;
};

using Blocks = std::vector<int64_t>;

} // namespace

TEST_CASE_METHOD(Project, "a stub takes the winner of the nearest problem") {
  CHECK(blocksFor({512}) == Blocks{4});
  REQUIRE(sweep());
  CHECK(messages.empty());
  CHECK_THAT(output, Contains("n=512       100.00      4       0  BLOCK=32"));
  // The geometric mean of 64 and 512 is just over 181.
  CHECK(blocksFor({-5, 0, 64, 181, 182, 512, INT_MAX}) == Blocks{4, 4, 4, 4, 32, 32, 32});
  CHECK(!fs::exists(tuned.string() + ".kernel.partial"));
}

TEST_CASE_METHOD(Project, "candidates that crash, hang or fault are rejected") {
  configure(R"({"BLOCK": 8, "MODE": ["", "crashes", "uncompilable"]},
               {"BLOCK": 16, "MODE": ["hangs", "", "faults"]}, {"BLOCK": 32, "MODE": ""})",
            "256");
  options.timeoutSeconds = 2;
  REQUIRE(sweep());
  CHECK_THAT(messages, Contains("MODE='crashes' num_warps=4 num_stages=3 is rejected on n=256: its "
                                "process crashed: Aborted") &&
                           Contains("it hung for 2 s") && Contains("MODE='faults'") &&
                           !Contains("uncompilable"));
  CHECK(blocksFor({256}) == Blocks{16});
  CHECK(stored(0)["tried"] == 7);
  CHECK(stored(0)["failed"] == 4);
  CHECK_THAT(stored(0)["rejected"][3]["reason"],
             Contains("not compiled") && Contains("does not fit"));
}

TEST_CASE_METHOD(Project, "a sweep with different results, or no survivor, stores nothing") {
  configure(R"({"BLOCK": [4, 8, 16], "MODE": ""}, {"BLOCK": 8, "MODE": "wrong"})");
  CHECK(!sweep());
  CHECK_THAT(messages, Contains("give different results on n=64"));
  configure(R"({"BLOCK": [4, 8], "MODE": "uncompilable"})");
  CHECK(!sweep());
  CHECK_THAT(messages, Contains("no config of `kernel` works") && Contains("does not fit"));
  CHECK(!fs::exists(tuned));
}

TEST_CASE_METHOD(Project, "a killed sweep leaves the stored file, and resumes") {
  REQUIRE(sweep());
  std::string before = readFile(tuned);
  configure(
      R"({"BLOCK": [4, 8, 12, 16, 20, 24, 28, 32], "MODE": ""}, {"BLOCK": 13, "MODE": "kills"})",
      "256");
  countLoads();
  write("armed", "");
  REQUIRE(runToDeath([&] { sweep(); }) == SIGKILL);
  CHECK(readFile(tuned) == before);
  size_t done = countLoads() - 1;
  REQUIRE(done >= 2);

  REQUIRE(sweep());
  size_t resumed = countLoads();
  CHECK(blocksFor({256}) == Blocks{16});
  CHECK(stored(0)["tried"] == 9);
  REQUIRE(sweep());
  // One of the earlier candidates runs again, to compare outputs with.
  CHECK(resumed == countLoads() - done + 1);
}

TEST_CASE_METHOD(Project, "a kill during the write leaves the stored file") {
  REQUIRE(sweep());
  std::string before = readFile(tuned);
  deviceName = "Test B";
  int signal = runToDeath([&] {
    // The journal fits in this size, but the results of two devices do not.
    rlimit limit{before.size() * 3 / 2, before.size() * 3 / 2}, noCore{0, 0};
    setrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_CORE, &noCore);
    sweep();
  });
  CHECK(signal == SIGXFSZ);
  CHECK(readFile(tuned) == before);
}

TEST_CASE_METHOD(Project, "results go stale with the kernel, a helper or the space") {
  REQUIRE(sweep());
  auto edit = [&](const std::string &from, const std::string &to) {
    std::string text = kernelSource;
    write("k.tri", text.replace(text.find(from), from.size(), to));
    return blocksFor({512});
  };
  CHECK(edit("return x * 2", "# A comment.\n    return (x*2)") == Blocks{32});
  CHECK(edit("x * 2", "x + x") == Blocks{4});
  CHECK(edit("+ 100", "+ 101") == Blocks{4});
  write("k.tri", kernelSource);
  configure(R"({"BLOCK": [8, 16, 32], "MODE": ""})");
  CHECK(blocksFor({512}) == Blocks{8});
  CHECK(blocksFor({512}, TuneMode::Auto) == Blocks{32});
}

TEST_CASE_METHOD(Project, "a build sweeps only what is missing") {
  REQUIRE(sweep());
  size_t twoProblems = countLoads();
  CHECK(blocksFor({64}, TuneMode::Auto) == Blocks{4});
  CHECK(countLoads() == 0);
  configure(R"({"BLOCK": [4, 8, 16, 32], "MODE": ""})", "[64, 256, 512]");
  CHECK(blocksFor({64, 256, 512}, TuneMode::Auto) == Blocks{4, 16, 32});
  CHECK(countLoads() == twoProblems / 2);
  CHECK(blocksFor({64}, TuneMode::Always) == Blocks{4});
  CHECK(countLoads() == twoProblems / 2 * 3);
}

TEST_CASE_METHOD(Project, "a damaged or newer file is an error, and is kept") {
  REQUIRE(sweep());
  std::string good = readFile(tuned);
  std::string newer = good, mistyped = good;
  newer.replace(newer.find('1'), 1, "2");
  mistyped.replace(mistyped.find(R"("tried": 4)"), 10, R"("tried": [])");
  for (const std::string &text :
       {good.substr(0, good.size() / 2), newer, mistyped, std::string("[]")}) {
    write("k.tuned.json", text);
    CHECK(blocksFor({64}).empty());
    CHECK(!sweep());
    CHECK_THAT(messages, Contains("k.tuned.json:") && Contains("delete it and tune again"));
    CHECK(readFile(tuned) == text);
  }
}

TEST_CASE_METHOD(Project, "devices lie side by side") {
  deviceName = "Test B";
  REQUIRE(sweep());
  deviceName = "Test A";
  REQUIRE(sweep());
  nlohmann::json file = nlohmann::json::parse(readFile(tuned));
  CHECK(file["entries"][1]["device"] == "Test B");
  file["entries"][1]["problems"][1]["timings"][0]["config"] =
      "BLOCK=8 MODE='' num_warps=4 num_stages=3";
  write("k.tuned.json", file.dump());
  CHECK(blocksFor({512}) == Blocks{32});
  options.tunedFor = "test b";
  CHECK(blocksFor({512}) == Blocks{8});
  options.tunedFor = "absent";
  CHECK(blocksFor({512}, TuneMode::Auto) == Blocks{4});
}

TEST_CASE_METHOD(Project, "shards merge into what one sweep finds") {
  std::vector<std::string> parts;
  for (options.shards = 3; options.shard < 3; ++options.shard) {
    REQUIRE(sweep());
    parts.push_back(folder / fmt::format("k.tuned.{}-of-3.json", options.shard));
  }
  auto join = [&](llvm::ArrayRef<std::string> inputs) {
    return command([&](Session &session, DiagnosticEngine &diagnostics) {
      return merge(inputs, tuned.string(), session.sources, diagnostics);
    });
  };
  CHECK(!join({parts[0], parts[1]}));
  CHECK_THAT(messages, Contains("swept in 3 shards, but only 2"));
  CHECK(!join({parts[0], parts[1], parts[1]}));
  CHECK(!fs::exists(tuned));
  REQUIRE(join(parts));
  options.shards = 1;
  CHECK(blocksFor({64, 512}) == Blocks{4, 32});
  CHECK(stored(1)["tried"] == 4);
}

TEST_CASE_METHOD(Project, "a budget ends the sweep once every problem has a result") {
  options.budgetSeconds = 1e-9;
  REQUIRE(sweep());
  CHECK(stored(0)["tried"] == 1);
}

TEST_CASE_METHOD(Project, "a benchmark times the winners") {
  REQUIRE(sweep());
  BenchFiles files{folder / "bench.json", folder / "bench.svg"};
  REQUIRE(command([&](Session &session, auto &diagnostics) {
    return bench(session, options, files, diagnostics);
  }));
  nlohmann::json result = nlohmann::json::parse(readFile(files.json))["results"][1];
  CHECK_THAT(result["config"], Contains("BLOCK=32"));
  CHECK(result["microseconds"] == Approx(100));
  CHECK(result["share_of_bandwidth"] == Approx(20 / 100e-6 / 1e6));
  CHECK(result["teraflops"] == Approx(512 / 100e-6 / 1e12));
  CHECK_THAT(readFile(files.svg), Contains("n=512</text>"));
}
