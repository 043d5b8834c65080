<?xml version='1.0' encoding='utf-8'?>
<testsuites name="sweep" tests="4" failures="0" errors="0">
  <testsuite name="sweep" tests="4" failures="0" errors="0">
    <testcase classname="sweep.verdict" name="skill vs baseline on model.name=subject">
      <system-out>inconclusive: +50.0 points, interval -31.6 to +94.2, 6 items</system-out>
    </testcase>
    <testcase classname="sweep.verdict" name="skill vs baseline on model.name=other">
      <system-out>inconclusive: +50.0 points, interval -31.6 to +94.2, 6 items</system-out>
    </testcase>
    <testcase classname="sweep.run" name="model.name=subject">
      <system-out>Finished.</system-out>
    </testcase>
    <testcase classname="sweep.run" name="model.name=other">
      <system-out>Finished.</system-out>
    </testcase>
  </testsuite>
</testsuites>
