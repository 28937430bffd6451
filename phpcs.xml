<?xml version="1.0"?>
<ruleset name="tillproof">
  <file>adapters/php</file>
  <file>engine</file>
  <file>fixtures</file>
  <file>regression</file>
  <file>tests</file>
  <exclude-pattern>*/generated/*</exclude-pattern>
  <arg name="extensions" value="php"/>
  <rule ref="PSR12"/>
</ruleset>
