# SPDX-License-Identifier: GPL-2.0-or-later
# work.pl WAY SECONDS: spends that much CPU time in subroutines whose callers are known.
use strict;
use warnings;
use List::Util qw(first);

sub spin {
    my $total = 0;
    $total ^= $_ for 1 .. $_[0];    # the hot line
}

sub hot_sixty  { spin(60042) }
sub hot_thirty { spin(30021) }
sub hot_ten    { spin(10007) }

sub splits {
    hot_sixty();
    eval { hot_thirty() };
    hot_ten();
}

sub Inner::Package::spin { spin(20000) }
sub qualifies            { Inner::Package::spin() }

sub compare { spin(20000); 0 }

sub calls_back {
    my @sorted = sort { compare() } 1, 2;
    first { spin(20000); 1 } 1;
}

main->can($ARGV[0])->() while (times)[0] < $ARGV[1];
