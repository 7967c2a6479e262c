<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.postern</groupId>
    <artifactId>postern-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>postern-testkit</artifactId>
  <description>The fixtures that the server's tests and the benchmarks share.</description>

  <dependencies>
    <dependency>
      <groupId>com.nimbusds</groupId>
      <artifactId>nimbus-jose-jwt</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.sshd</groupId>
      <artifactId>sshd-core</artifactId>
      <version>2.21.0</version>
    </dependency>
  </dependencies>
</project>
