<?xml version='1.0' encoding='utf-8'?>
<testsuites name="run" tests="2" failures="0" errors="0">
  <testsuite name="run" tests="2" failures="0" errors="0">
    <testcase classname="run.verdict" name="skill vs baseline on subject">
      <system-out>inconclusive: +50.0 points, interval -23.2 to +89.9, 6 items</system-out>
    </testcase>
    <testcase classname="run.run" name="all cells">
      <system-out>Finished.</system-out>
    </testcase>
  </testsuite>
</testsuites>
