#include "Journal.h"

#include "ChildProcess.h"

namespace tritonc::autotune {

Journal::Journal(const std::string &path, const std::string &identity) {
  std::ifstream input(path);
  std::string line;
  if (!std::getline(input, line) || line != identity) {
    file.open(path, std::ios::trunc);
    file << identity << std::flush;
    return;
  }
  while (std::getline(input, line)) {
    Message record = Message::parse(line, nullptr, /*allow_exceptions=*/false);
    if (record.is_array() && record.size() == 4 && record[0].is_string() &&
        record[1].is_number_unsigned() && record[1] <= Trial::Status::Duplicate &&
        record[2].is_number() && record[3].is_string())
      earlier[record[0]] = {record[1], record[2], record[3]};
  }
  file.open(path, std::ios::app);
}

const Trial *Journal::find(const std::string &key) const {
  auto found = earlier.find(key);
  return found == earlier.end() ? nullptr : &found->second;
}

void Journal::append(const std::string &key, const Trial &trial) {
  // The line break comes first, so that a torn line does not spoil the next.
  Message record = Message::array({key, trial.status, trial.seconds, trial.detail});
  file << "\n" << record.dump(-1, ' ', false, Message::error_handler_t::replace) << std::flush;
}

} // namespace tritonc::autotune
