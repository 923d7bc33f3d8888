/* One machine with a device of every sort, for targets that choose among them. */
#ifndef TESTS_FUZZ_MIXED_MACHINE_H
#define TESTS_FUZZ_MIXED_MACHINE_H

#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

/* JSON, but for its quotes. */
static const char mixed_machine[] =
    "{'format':1,'backends':{'metal':{'status':'failed','detail':'it crashed'}},"
    "'host':{'cpu':{'cores':16,'last_level_cache':32e6},'memory':{'total':64e9,'available':5e10}},"
    "'devices':["
    "{'id':'a','uuid':'GPU-aa00','pci':'1:0.0','name':'Big','vendor':'nvidia','kind':'discrete',"
    " 'numa_node':0,'links':[{'id':'c'}],'memory':{'total':8e10,'free':8e10},"
    " 'rated':{'fp32_gflops':6e4,'fp64_gflops':3e4,'memory_gb_s':3e3},"
    " 'apis':[{'api':'cuda','spec':'cuda:0','capability':'9.0','sm':'sm_90'},"
    "         {'api':'opencl','spec':'opencl:0:0'}]},"
    "{'id':'b','uuid':'GPU-aa01','pci':'2:0.0','name':'Small','vendor':'nvidia','kind':'discrete',"
    " 'numa_node':0,'utilization':40,'memory':{'total':8e9,'free':5e6},"
    " 'rated':{'fp32_gflops':2e4,'memory_gb_s':400},"
    " 'apis':[{'api':'cuda','spec':'cuda:1','capability':'12.0','measured':{'h2d_gb_s':3}}]},"
    "{'id':'c','uuid':'GPU-cc00','pci':'3:0.0','name':'Big','vendor':'nvidia','kind':'discrete',"
    " 'numa_node':1,'links':[{'id':'a'}],'memory':{'total':8e10,'free':3e10},"
    " 'rated':{'fp32_gflops':6e4,'fp64_gflops':3e4,'memory_gb_s':3e3},"
    " 'apis':[{'api':'cuda','spec':'cuda:2','capability':'9.0'}]},"
    "{'id':'d','uuid':'GPU-dd00','pci':'4:0.0','vendor':'nvidia','kind':'discrete',"
    " 'state':'partitioned','reason':'MIG is on'},"
    "{'id':'e','uuid':'MIG-ee00','parent':'d','vendor':'nvidia','kind':'discrete',"
    " 'leases':[{'pid':1}],'memory':{'total':1e10},'apis':[{'api':'cuda','spec':'MIG-ee00'}]},"
    "{'id':'f','pci':'5:0.0','name':'Radeon','vendor':'amd','kind':'discrete',"
    " 'gfx_target':'gfx1031','memory':{'total':12e9,'free':11e9},"
    " 'apis':[{'api':'hip','spec':'hip:0'},{'api':'vulkan','spec':'vulkan:1','name':'RADV'}]},"
    "{'id':'g','vendor':'intel','kind':'integrated','memory':{'total':3e10},"
    " 'rated':{'fp32_gflops':4e3,'fp64_gflops':2e3,'memory_gb_s':120},"
    " 'apis':[{'api':'vulkan','spec':'vulkan:0'},{'api':'opencl','spec':'opencl:1:0'}]},"
    "{'id':'h','pci':'6:0.0','vendor':'amd','kind':'discrete','state':'lost','reason':'it fell'},"
    "{'id':'i','kind':'accelerator','apis':[{'api':'opencl','spec':'opencl:2:0'}]},"
    "{'id':'cpu','kind':'cpu','apis':[{'api':'cpu','spec':'cpu','measured':{'fp32_gflops':2e3,"
    " 'fp64_gflops':1e3,'memory_gb_s':90}},{'api':'vulkan','spec':'vulkan:2'}]}]}";

static inline const char *mixed_machine_path(void)
{
    static struct dp_path path;
    if (!*path.text) {
        char *json = fuzz_text((const uint8_t *)mixed_machine, sizeof mixed_machine);
        for (char *quote = json; (quote = strchr(quote, '\''));)
            *quote = '"';
        path = fuzz_write("machine.json", json, strlen(json));
        free(json);
    }
    return path.text;
}

/* It lasts as long as the process. */
static inline const devpick_snapshot *mixed_snapshot(void)
{
    static devpick_snapshot *snapshot;
    if (!snapshot)
        require(succeeds(devpick_snapshot_take(
            &(devpick_snapshot_options){.machine = mixed_machine_path()}, &snapshot)));
    return snapshot;
}

#endif
