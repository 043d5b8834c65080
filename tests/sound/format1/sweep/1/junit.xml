<?xml version='1.0' encoding='utf-8'?>
<testsuites name="sweep" tests="2" failures="0" errors="0">
  <testsuite name="sweep" tests="2" failures="0" errors="0">
    <testcase classname="sweep.verdict" name="skill vs baseline on other">
      <system-out>inconclusive: +50.0 points, interval -23.2 to +89.9, 6 items</system-out>
    </testcase>
    <testcase classname="sweep.run" name="all cells">
      <system-out>Finished.</system-out>
    </testcase>
  </testsuite>
</testsuites>
