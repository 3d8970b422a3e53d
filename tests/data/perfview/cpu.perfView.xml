<?xml version="1.0" encoding="utf-8"?>
<StackWindow>
 <StackSource>
  <Frames Count="8">
   <Frame ID="0">ROOT</Frame>
   <Frame ID="1">BROKEN</Frame>
   <Frame ID="2">?!?</Frame>
   <Frame ID="3">Process64 shop (x64) (5068) Args: --size (3)</Frame>
   <Frame ID="4">Thread (77) CPU=4ms (Startup Thread)</Frame>
   <Frame ID="5">c:\program files (x86)\Shop!main</Frame>
   <Frame ID="6">c:\program files (x86)\Shop!Map&lt;int,long&gt;::operator!=</Frame>
   <Frame ID="7">ntdll!?</Frame>
  </Frames>
  <Stacks Count="6">
   <Stack ID="0" CallerID="-1" FrameID="3" />
   <Stack ID="1" CallerID="0" FrameID="4" />
   <Stack ID="2" CallerID="3" FrameID="6" />
   <Stack ID="3" CallerID="1" FrameID="5" />
   <Stack ID="4" CallerID="1" FrameID="1" />
   <Stack ID="5" CallerID="4" FrameID="7" />
  </Stacks>
  <Samples Count="4">
   <Sample ID="0" Time="1.500" StackID="2" />
   <Sample ID="1" Time="2.500" StackID="2" />
   <Sample ID="2" Time="3.500" StackID="3" Metric="0.125" />
   <Sample ID="3" Time="4.500" StackID="5" Metric="2" />
  </Samples>
 </StackSource>
</StackWindow>
