<platform version="4.1">
  <zone id="room" routing="Floyd">
    <host id="a&amp;" speed="1Gf"/><host id="b" speed="1Gf" state_file="b.txt"/><host id="c" speed="1Gf"/>
    <link id="l" bandwidth="1GBps" latency="1us"/>
    <route src="b" dst="c"><link_ctn id="l"/></route>
  </zone>
</platform>
