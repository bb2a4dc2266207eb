#define BOOST_TEST_MODULE odeon
#include <boost/test/unit_test.hpp>
