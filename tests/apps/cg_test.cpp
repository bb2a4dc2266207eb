#include <cmath>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "jobs/jobs.hpp"
#include "matrix_market.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using dense_matrix = std::vector<std::vector<double>>;

/// By Gaussian elimination, which has no code in common with the program.
std::vector<double> solve_directly(dense_matrix matrix) {
  const std::size_t order = matrix.size();
  std::vector<double> values(order, 1.0);
  for (std::size_t pivot = 0; pivot < order; ++pivot) {
    for (std::size_t row = 0; row < order; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t at = pivot; at < order; ++at) matrix[row][at] -= factor * matrix[pivot][at];
      values[row] -= factor * values[pivot];
    }
  }
  for (std::size_t row = 0; row < order; ++row) values[row] /= matrix[row][row];
  return values;
}

dense_matrix dense_laplacian(int side) {
  const auto steps_apart = [=](int a, int b) {
    return std::abs(a % side - b % side) + std::abs(a / side % side - b / side % side) +
           std::abs(a / side / side - b / side / side);
  };
  dense_matrix matrix;
  for (int row = 0; row < side * side * side; ++row) {
    matrix.emplace_back();
    for (int column = 0; column < side * side * side; ++column)
      matrix.back().push_back(row == column ? 6 : steps_apart(row, column) == 1 ? -1 : 0);
  }
  return matrix;
}

/// Its diagonal dominates, so it is positive definite.
dense_matrix random_matrix(std::size_t order) {
  std::mt19937 random{1};
  dense_matrix matrix(order, std::vector<double>(order));
  for (std::size_t row = 0; row < order; ++row) {
    matrix[row][row] += 0.5;
    for (std::size_t column = 0; column < row; ++column) {
      if (random() % 12 != 0) continue;
      const double value = static_cast<double>(random() % 64) / 8 - 4;
      matrix[row][column] = matrix[column][row] = value;
      matrix[row][row] += std::abs(value);
      matrix[column][column] += std::abs(value);
    }
  }
  return matrix;
}

constexpr const char* symmetric = "%%MatrixMarket matrix coordinate real symmetric\n";
constexpr const char* general = "%%MatrixMarket matrix coordinate real general\n";

std::string file_of(const dense_matrix& matrix) {
  std::ostringstream entries;
  int count = 0;
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      if (matrix[row][column] == 0) continue;
      entries << row + 1 << ' ' << column + 1 << ' ' << matrix[row][column] << '\n';
      ++count;
    }
  }
  const std::string order = std::to_string(matrix.size());
  return symmetric + order + ' ' + order + ' ' + std::to_string(count) + '\n' + entries.str();
}

outcome run_cg(const words& job, const words& arguments) {
  return run(job + words{program_path("odeon-cg")} + arguments);
}

void check_solution(const words& job, const words& problem, const dense_matrix& matrix) {
  const scratch_folder folder;
  const std::string path = folder.path() / "x.mtx";
  const outcome ended =
      run_cg(job, problem + words{"--tolerance", "1e-12", "--check", "--output", path});
  check_ending(ended, 0, "");
  const std::string order = std::to_string(matrix.size());
  BOOST_TEST(ended.out.starts_with("rows " + order + " iterations "), ended);
  BOOST_TEST(std::stod(ended.out.substr(ended.out.find("residual ") + 9)) < 1e-11, ended);
  BOOST_TEST(contains(ended.out, "agrees with a serial solve"), ended);

  std::ifstream file{path};
  std::string line;
  BOOST_TEST((std::getline(file, line) && line == "%%MatrixMarket matrix array real general"));
  BOOST_TEST((std::getline(file, line) && line == order + " 1"));
  for (const double expected : solve_directly(matrix)) {
    double value = 0;
    BOOST_TEST_REQUIRE(static_cast<bool>(file >> value));
    BOOST_TEST(std::abs(value - expected) < 1e-9);
  }
}

cg::sparse_rows read_text(const std::string& text) {
  const scratch_folder folder;
  return cg::read_matrix(folder.write("a.mtx", text));
}

void check_refusal(const std::string& text, const std::string& cause) {
  std::string said = "nothing";
  try {
    read_text(text);
  } catch (const std::runtime_error& failure) {
    said = failure.what();
  }
  BOOST_TEST(contains(said, "a.mtx: " + cause), "wanted: " << cause << "\nbut got: " << said);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cg_solves)

BOOST_AUTO_TEST_CASE(the_laplacian_on_1_2_and_7_ranks) {
  for (const int ranks : {1, 2, 7})
    check_solution(odeon_run(ranks), {"--side", "5"}, dense_laplacian(5));
}

BOOST_DATA_TEST_CASE(a_file_whose_rows_need_every_rank, data::make({"shm", "tcp"}), transport) {
  const scratch_folder folder;
  const dense_matrix matrix = random_matrix(61);
  check_solution(odeon_run(4) + words{"--transport", transport},
                 {folder.write("a.mtx", file_of(matrix))}, matrix);
}

BOOST_AUTO_TEST_CASE(more_ranks_than_rows) {
  const scratch_folder folder;
  const dense_matrix matrix{{4, 1, 0}, {1, 3, -1}, {0, -1, 2}};
  check_solution(odeon_run(5), {folder.write("a.mtx", file_of(matrix))}, matrix);
  check_solution(odeon_run(3), {"--side", "1"}, dense_laplacian(1));
}

BOOST_AUTO_TEST_CASE(a_job_that_fails_says_why) {
  const scratch_folder folder;
  const std::string indefinite = folder.write("a.mtx", file_of({{1, 3}, {3, 2}}));
  check_failure(run_cg(odeon_run(2), {indefinite}), "not positive definite");
  check_failure(run_cg(odeon_run(2), {"--side", "8", "--iterations", "2"}), "after 2 iterations");
  check_failure(run_cg(odeon_run(3), {folder.path() / "none.mtx"}), "none.mtx: No such file");
  check_failure(run_cg({}, {folder.path()}), "Is a directory");
  check_failure(run_cg({}, {"--side", "2", "--output", "/dev/full"}), "cannot write /dev/full");
  check_failure(run_cg({}, {"--side", "0"}), "--side");
  check_failure(run_cg({}, {"--side", "2", indefinite}), "--side");
  check_failure(run_cg({}, {"--tolerance", "nan"}), "--tolerance");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(cg_files)

BOOST_AUTO_TEST_CASE(every_spelling_gives_the_same_matrix) {
  const std::string header = symmetric;
  for (const std::string& text : {
           header + "3 3 4\n1 1 4\n2 2 2.5\n3 1 -1\n3 3 10\n",
           header + "3 3 4\n1 1 4\n2 2 2.5\n1 3 -1\n3 3 10",
           header + "3 3 5\n3 3 6\n3 1 -1\n1 1 4\n2 2 2.5\n3 3 4\n",
           header + '%' + std::string(5000, '7') + "\n3 3 4\n1 1 4\n2 2 2.5\n3 1 -1\n3 3 10\n",
           "\xEF\xBB\xBF" + header +
               " 3\t3  4 \n\n1 1 +4.\n % so\n2 2 .25E+01\n3 1 -1\n3 3 1e1\n\n",
           general + std::string{"3 3 6\n1 1 4\n1 2 0\n1 3 -1\n2 2 2.5\n3 1 -1\n3 3 10\n"},
           std::string{"\r\n%%MATRIXMARKET Matrix COORDINATE Real Symmetric\r\n\r\n3 3 4\r\n"
                       "1 1 4\r\n2 2 2.5\r\n3 1 -1\r\n3 3 10\r\n"},
       }) {
    BOOST_TEST_CONTEXT(text.substr(0, 200)) {
      const cg::sparse_rows matrix = read_text(text);
      BOOST_TEST(matrix.order == 3U);
      BOOST_TEST(matrix.starts == (std::vector<std::size_t>{0, 2, 3, 5}));
      BOOST_TEST(matrix.columns == (std::vector<cg::index>{0, 2, 1, 0, 2}));
      BOOST_TEST(matrix.values == (std::vector<double>{4, -1, 2.5, -1, 10}));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_bad_header_is_named) {
  check_refusal("\n", "the file is empty");
  check_refusal("\x1f\x8b\x08", "it is gzip");
  check_refusal("1 1 1\n1 1 1\n", "line 1: expected a header");
  const std::string start = "%%MatrixMarket matrix ";
  check_refusal(start + "array real general\n1 1\n1\n", "line 1: the format must be coordinate");
  for (const char* kind : {"pattern", "complex"})
    check_refusal(start + "coordinate " + kind + " symmetric\n", "line 1: the values must be real");
  check_refusal(start + "coordinate real skew-symmetric\n", "line 1: the symmetry must be");
}

BOOST_AUTO_TEST_CASE(a_bad_size_or_entry_is_named_with_its_line) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "the file ends before the matrix's size"},
      {"2 2\n", "line 2: expected three words"},
      {"2 3 4\n", "line 2: the matrix is 2 by 3"},
      {"0 0 0\n", "line 2: the number of rows must be"},
      {"4000000000 4000000000 1\n1 1 1\n", "line 2: 1 entries cannot fill the diagonal"},
      {"2 2 99999999999\n1 1 1\n", "the file ends after 1 of its 99999999999 entries"},
      {"1 1 1\n1 1 1\n1 1 1\n", "line 4: the file has more than the 1 entries"},
      {"1 1 1\n1 1\n", "line 3: expected three words"},
      {"1 1 1\n0 0 1\n", "line 3: the row must be a whole number from 1 to 1, not \"0\""},
      {"1 1 1\n1 2 1\n", "line 3: the column must be"},
      {"1 1 1\n1.5 1 1\n", "line 3: the row must be"},
      {"1 1 1\n\n1 1 4,5\n", "line 4: the value must be a finite number"},
      {"1 1 1\n1 1 1D+2\n", "line 3: the value must be"},
      {"1 1 1\n1 1 nan\n", "line 3: the value must be"},
      {"1 1 1\n1 1 1e999\n", "line 3: the value must be"},
      {"2 2 4\n1 1 4\n2 1 1\n1 2 1\n2 2 4\n", "line 5: a symmetric file gives one triangle"},
      {"2 2 2\n1 1 4\n2 1 1\n", "the matrix is not positive definite: entry (2, 2) is 0"},
  };
  for (const auto& [body, cause] : cases) check_refusal(std::string{symmetric} + body, cause);
  check_refusal(std::string{general} + "2 2 3\n1 1 4\n2 1 1\n2 2 4\n",
                "the matrix is not symmetric: entry (1, 2) is 0, and (2, 1) is 1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
