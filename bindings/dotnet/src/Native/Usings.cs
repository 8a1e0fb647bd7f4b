global using RegionStore.Native;
global using static RegionStore.Native.Calls;
global using static RegionStore.Native.Crossing;
