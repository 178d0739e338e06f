<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config><prop id="network/model" value="CM02"/></config>
  <zone id="site" routing="Full">
    <cluster id="a" prefix="a" suffix="" radical="0-1,4" speed="1Gf" bw="1GBps" lat="1us"/>
    <cluster id="t" prefix="t" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="1us" topology="TORUS" topo_parameters="2,2"/>
    <cluster id="f" prefix="f" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="1us" topology="FAT_TREE" topo_parameters="2;2,2;1,2;1,1"/>
    <cluster id="d" prefix="d" suffix="" radical="0-7" speed="1Gf" bw="1GBps" lat="1us" topology="DRAGONFLY" topo_parameters="2,1;1,1;2,1;2"/>
  </zone>
</platform>
