// A C++ file whose time goes into the standard library's headers and templates. Prints the ten commonest words of its input.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <string>
#include <vector>

int main() {
  const std::regex word("[A-Za-z]+");
  std::map<std::string, int> counts;
  for (std::string line; std::getline(std::cin, line);)
    for (std::sregex_iterator m(line.begin(), line.end(), word), end; m != end; ++m) counts[m->str()]++;

  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.second > b.second; });
  ranked.resize(std::min<size_t>(ranked.size(), 10));
  for (auto& [text, count] : ranked) std::cout << text << ' ' << count << '\n';
}
