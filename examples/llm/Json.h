#ifndef LLM_JSON_H
#define LLM_JSON_H

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace llm {

using Json = nlohmann::json;

/// Runs `work`, and puts the name of what it reads in front of any error.
template <typename Work>
auto reading(const std::string &name, const Work &work) {
  try {
    return work();
  } catch (const std::exception &error) {
    throw std::runtime_error(name + ": " + error.what());
  }
}

inline Json readJson(const std::filesystem::path &path) {
  std::ifstream file(path);
  if (!file)
    throw std::runtime_error("cannot open the file");
  return Json::parse(file);
}

} // namespace llm

#endif
